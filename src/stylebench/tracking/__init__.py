"""MLflow. Jobs write plain files, and one writer copies them there."""
