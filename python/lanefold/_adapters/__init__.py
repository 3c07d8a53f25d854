"""One module for each library whose objects are more than memory. Each has `perform(request)`."""
