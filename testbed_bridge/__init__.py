"""The truth topics from, and the commands to, a real or an emulated free-flyer."""
