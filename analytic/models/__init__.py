"""The regression models. A posterior is a model too."""
