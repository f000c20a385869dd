"""From whole documents to triples, on the Re-DocRED task."""
