"""Who may do what. Pure functions of the settings and the facts."""
