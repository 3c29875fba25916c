"""Find the evidence in what an agent's tools and sub-agents returned. No I/O."""
