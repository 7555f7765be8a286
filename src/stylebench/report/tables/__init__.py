"""One table model, the standard and declared tables that use it, and its text formats."""
