"""From files of adverse-event reports to `Reports`."""
