"""The search for the smallest n that meets a goal. It is an ordinary study underneath."""
