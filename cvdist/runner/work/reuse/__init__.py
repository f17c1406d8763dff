"""Taking from other stores what a study needs: finding the series that computed the same, and copying."""
