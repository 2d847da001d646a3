"""Pictures and widgets that belong to particular lessons."""
