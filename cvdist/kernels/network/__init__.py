"""The Hénon series, and the network that predicts it."""
