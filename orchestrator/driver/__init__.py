"""Carries out the scheduler's commands and feeds results back."""
