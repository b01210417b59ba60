"""Every topic of the graph and of a bag. All are reliable and transient-local."""

from dataclasses import dataclass

HISTORY = 32
"""How many messages a publisher keeps for a subscriber that is late or slow."""
BACKLOG = 400
"""How many a flight node can have waiting. A wall clock does not stop for a slow planner."""
RECEIPT_STEPS = 8
"""The recorder sends a receipt once in this many steps."""


@dataclass(frozen=True, eq=False)
class Topic:
    """A name, a standard message type, and the length of the publisher's history."""

    name: str
    type: str
    depth: int = HISTORY


_ODOMETRY = "nav_msgs/msg/Odometry"
_WRENCH = "geometry_msgs/msg/WrenchStamped"
_TRAJECTORY = "trajectory_msgs/msg/MultiDOFJointTrajectory"
_KEY_VALUES = "diagnostic_msgs/msg/DiagnosticArray"
_CLOUD = "sensor_msgs/msg/PointCloud2"
_MARKERS = "visualization_msgs/msg/MarkerArray"

TRUTH = Topic("/truth/chaser", _ODOMETRY), Topic("/truth/target", _ODOMETRY)
ACTUATION = Topic("/truth/wrench", _WRENCH)
IMAGE = Topic("/camera/image", "sensor_msgs/msg/Image")
CAMERA_INFO = Topic("/camera/camera_info", "sensor_msgs/msg/CameraInfo")
ESTIMATE = Topic("/estimate/chaser", _ODOMETRY), Topic("/estimate/target", _ODOMETRY)
HEALTH = Topic("/estimate/status", _KEY_VALUES)
"""Beside each estimate that has a covariance."""
OBSERVATIONS = Topic("/observations", _CLOUD)
CHANGES = Topic("/surface/changes", _CLOUD)
EXPECTED = Topic("/surface/expected", IMAGE.type)
SURVEY = CHANGES, EXPECTED
"""Beside each answer to a frame that was searched for damage."""
DECISION = Topic("/decision", _KEY_VALUES)
GOAL = Topic("/decision/goal", _TRAJECTORY)
SHOT = Topic("/decision/shot", _TRAJECTORY)
PLAN = Topic("/plan", _KEY_VALUES)
PATH = Topic("/plan/path", _TRAJECTORY)
SLEW = Topic("/plan/slew", _TRAJECTORY)
FORCE = Topic("/command/force", _WRENCH)
TORQUE = Topic("/command/torque", _WRENCH)

DUMP, DUMP_COMMAND = DUMPS = Topic("/truth/dump", _WRENCH), Topic("/command/dump", _WRENCH)
GYRO = Topic("/sensors/gyro", "sensor_msgs/msg/Imu")
STAR = Topic("/sensors/star_tracker", "geometry_msgs/msg/QuaternionStamped")
FIX = Topic("/sensors/pose_fix", "geometry_msgs/msg/PoseWithCovarianceStamped")
SENSOR_STATUS = Topic("/sensors/status", _KEY_VALUES)
SENSORS = GYRO, STAR, FIX, SENSOR_STATUS

DECISIONS = DECISION, GOAL, SHOT
PLANS = PLAN, PATH, SLEW
STEP = (*TRUTH, ACTUATION, IMAGE, *ESTIMATE, OBSERVATIONS, *DECISIONS, *PLANS, FORCE, TORQUE)
"""What it takes to put a `Step` together, with the mission's `extra_topics`."""

MISSION = Topic("/mission", "std_msgs/msg/String", 1)
PROVENANCE = Topic("/provenance", "std_msgs/msg/String", 1)
POIS = Topic("/pois", _CLOUD, 1)
SUN = Topic("/sun/direction", "geometry_msgs/msg/Vector3Stamped", 1)
SUNLIGHT = Topic("/sun/illuminance", "sensor_msgs/msg/Illuminance", 1)
TF = Topic("/tf", "tf2_msgs/msg/TFMessage")
TF_STATIC = Topic("/tf_static", "tf2_msgs/msg/TFMessage", 1)
SCENE_MARKERS = Topic("/markers/scene", _MARKERS, 1)
POI_MARKERS = Topic("/markers/pois", _MARKERS, 1)
FLIGHT_MARKERS = Topic("/markers/flight", _MARKERS, 1)
SURFACE = Topic("/surface/map", _CLOUD, 1)
FINDINGS = Topic("/surface/findings", _CLOUD, 1)
FINDING_MARKERS = Topic("/markers/findings", _MARKERS, 1)

TELEMETRY = (
    *(MISSION, PROVENANCE, POIS, SUN, SUNLIGHT, TF, TF_STATIC),
    *(SCENE_MARKERS, POI_MARKERS, FLIGHT_MARKERS, SURFACE, FINDINGS, FINDING_MARKERS),
)
"""What the recorder adds, for people and their tools."""

CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock", 1)
DIAGNOSTICS = Topic("/diagnostics", _KEY_VALUES, 1)
RECEIPT = Topic("/recorder/receipt", "builtin_interfaces/msg/Time")
