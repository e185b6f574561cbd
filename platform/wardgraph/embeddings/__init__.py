"""Jobs that learn vectors from graph queries and write them back."""
