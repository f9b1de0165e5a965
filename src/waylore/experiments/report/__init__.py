"""Tables, figures and the page that shows an experiment's results."""
