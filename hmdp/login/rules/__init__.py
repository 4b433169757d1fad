"""What production adds to logging in: counted guesses, sign-up rules, and bans."""
