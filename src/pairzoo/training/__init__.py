"""The one trainer that all matchers share."""
