# Each prompt is a case. The negatives are near misses, since an unrelated prompt proves little.
skill: changelog
positives:
  - Add a changelog entry for the date parsing fix
  - Draft the release notes for Friday
  - Tell our users what changed since 1.1
  - Announce version 1.2
negatives:
  - Change the log level to debug
  - How should we rotate the log files?
  - Which branch do we release from?
