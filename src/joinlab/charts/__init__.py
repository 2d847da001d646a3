"""Pictures of runs, comparisons and plans. Needs no Java."""
