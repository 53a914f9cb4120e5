"""Floors and peers. Each is a script that imports nothing of ours, and stores nothing."""
