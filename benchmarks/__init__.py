"""dramstat beside its peers. A module here with a `main()` is a benchmark."""
