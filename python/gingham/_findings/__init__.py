"""What a fitted model says about its data, in the terms that plots and reports share."""
