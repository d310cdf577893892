"""What every other part needs: errors, geometry, labels, files and text."""
