"""One public function per command. Each writes its output directory."""
