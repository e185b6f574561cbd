"""Knowing a model's training patients again, in any dataset and under any ids."""
