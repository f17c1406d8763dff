"""The schemes, a file each: its options, its splits, and how the fits' losses become an estimate."""
