"""The host side: devices, arrays and launches."""
