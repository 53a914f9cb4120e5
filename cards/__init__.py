"""The views: one Card, worded in Chinese or English and rendered for each platform."""
