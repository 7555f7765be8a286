"""Times us beside a plain baseline, in one run."""
