"""Sunward is both a pip package and an ament_python package."""

from glob import glob

from setuptools import find_packages, setup

setup(
    name="sunward",
    version="0.1.0",
    description="Illumination-aware guidance, navigation and control for spacecraft inspection",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(exclude=["test", "test.*", "benchmarks*", "examples*"]),
    package_data={"": ["data/*", "data/*/*", "templates/*"]},
    # Nodes go to lib/sunward as data, so that with pip and colcon alike the CLI stays in bin.
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/sunward"]),
        ("share/sunward", ["package.xml"]),
        ("share/sunward/launch", glob("launch/*.py")),
        ("share/sunward/config", glob("config/*")),
        ("lib/sunward", glob("scripts/nodes/*")),
    ],
    install_requires=[
        "dask[distributed]>=2025.1",
        "DracoPy>=2",
        "embreex>=2.17",
        "jinja2>=3.1",
        "matplotlib>=3.8",
        "mcap>=1.6",
        "mitsuba>=3.7",
        "numba>=0.60",
        "numpy>=1.26",
        "onnxruntime>=1.18",
        "opencv-python-headless>=4.10",
        "osqp>=1.0.5",
        "pillow>=10",
        "platformdirs>=4",
        "plotly>=6",
        "pyarrow>=15",
        "pydantic>=2.7",
        "pyerfa>=2",
        "rich>=13",
        "rosbags>=0.11",
        "ruamel.yaml>=0.18",
        "scipy>=1.13",
        "sgp4>=2.23",
        "trimesh>=5",
        "typer>=0.15",
        "usd-core>=24.8",
    ],
    extras_require={
        "train": ["onnx>=1.16", "torch>=2.5"],
        "ros": ["lark", "packaging", "psutil", "pyyaml"],  # What ROS 2's own Python code imports
        "bench": ["cvxpy"],
        "dev": [
            "cvxpy",
            "hypothesis",
            "import-linter",
            "mypy",
            "playwright",
            "pytest",
            "pytest-xdist",
            "ruff",
        ],
    },
    entry_points={
        "console_scripts": ["sunward = sunward.cli:main"],
        "sunward.metrics": [
            "geometric = inspection_metric.analytic:GeometricMetric",
            "illumination = inspection_metric.analytic:IlluminationMetric",
            "legibility = inspection_metric.legibility.metric:LegibilityMetric",
            "shadow = inspection_metric.analytic:ShadowMetric",
            "vae = inspection_metric.vae.metric:VaeMetric",
        ],
        "sunward.planners": [
            "greedy = gnc_planning.greedy:GreedyPlanner",
            "lookahead = gnc_planning.lookahead.planner:LookaheadPlanner",
        ],
    },
)
