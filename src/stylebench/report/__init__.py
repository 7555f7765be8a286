"""Tables, figures and MLflow records, made from tidy data frames."""
