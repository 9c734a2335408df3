"""Inventories that ship with the package."""
