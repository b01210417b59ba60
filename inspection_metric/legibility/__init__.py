"""The metric that learns to predict the judge's verdict, on any target."""
