"""What can be learned from a run or a split: replay, verification, audits and reports."""
