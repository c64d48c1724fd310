"""What no algorithm owns: settings, maths, devices, the run loop, evaluation and the store."""
