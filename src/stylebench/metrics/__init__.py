"""From stored predictions to metrics, in NumPy. Editing them reruns no evaluation."""
