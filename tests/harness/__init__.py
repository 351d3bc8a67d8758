"""What the tests stand on: a real node, real repositories, and scripted agents."""
