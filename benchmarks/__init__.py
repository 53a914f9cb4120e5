"""The real process, timed beside floors and peers on the simulators. Linux only."""
