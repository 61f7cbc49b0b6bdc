"""The parts of bench.py, which races the CPU engine against other runtimes."""
