# From `cargo metadata`, the package.json of the npm package for $platform, such as "linux-x64".
# With an empty $platform, that of the main package.
(.packages[] | select(.name == "loope-cli")) as $crate
| ($crate | {version, description, license, repository} | del(.[] | nulls))
+ if $platform == "" then
    {
      name: "loope",
      keywords: $crate.keywords,
      bin: {loope: "loope"},
      os: ["linux", "darwin"],
      optionalDependencies: (
        ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"]
        | map({key: "loope-\(.)", value: $crate.version})
        | from_entries
      )
    }
  else
    ($platform | split("-")) as [$os, $cpu]
    | {name: "loope-\($platform)", os: [$os], cpu: [$cpu]}
  end
