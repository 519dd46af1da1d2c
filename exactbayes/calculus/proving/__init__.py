"""What follows from the facts known of symbols. Every answer is true, false or unknown."""
