"""What every part shares: checks of parameters and input, threads, memory and progress."""
