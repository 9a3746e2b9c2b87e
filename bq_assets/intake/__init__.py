"""From files to checked facts, and from facts to each benchmark's current results."""
