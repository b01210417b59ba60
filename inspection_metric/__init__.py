"""Inspection metrics, their networks and their fitting."""

import os

# ONNX Runtime reads this once, as it loads. Without it, it stores a device id and uploads events.
# Here it comes before our metrics and anyone else's, and every child process inherits it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
