"""The kernel language: what a kernel calls while it is recorded."""
