"""What a study's figures declare, before anything is drawn."""
