"""What a verdict is shown as: text, JSON, figures and a page."""
