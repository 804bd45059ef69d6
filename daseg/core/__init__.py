"""What every other package stands on: errors, options, the registry, the device, files and progress."""
