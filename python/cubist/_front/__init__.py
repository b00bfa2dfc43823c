"""The front end, which gives Python's control flow its meaning on the device."""
