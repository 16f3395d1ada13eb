"""Tests rules by running each pattern against its guarded replacement."""
