// `cubist cache`.

#include "cubist/runtime/cache.hpp"

#include "subcommands.hpp"

namespace cubist::command {
namespace {

void add_contents(Report& report, const CacheContents& contents) {
  report.json["kernels"] = contents.kernels;
  report.json["tunings"] = contents.tunings;
  report.json["stale"] = contents.stale;
  report.add_row("kernels", std::to_string(contents.kernels));
  report.add_row("tuning results", std::to_string(contents.tunings));
  report.add_row("of other builds", std::to_string(contents.stale));
}

Report report_bundle(const std::string& verb, const std::string& file,
                     const CacheContents& contents) {
  Report report{{{"bundle", file}}, verb + " " + file + "\n"};
  add_contents(report, contents);
  report.json["damaged"] = contents.damaged;
  if (contents.damaged > 0) report.add_row("damaged, left out", std::to_string(contents.damaged));
  return report;
}

}  // namespace

Report report_cache(const DeviceOptions& options) {
  const CacheInfo info = cache_info(options);
  Report report{{{"file", info.file},
                 {"format", info.format},
                 {"bytes", info.bytes},
                 {"limit_bytes", info.limit_bytes}},
                info.file + "\n"};
  report.add_row("format", std::to_string(info.format));
  report.add_row("size", byte_count(info.bytes) + " of at most " + byte_count(info.limit_bytes));
  add_contents(report, info.contents);
  return report;
}

Report clear_and_report(const DeviceOptions& options) {
  const Progress progress("Clearing");
  clear_cache(options);
  Report report = report_cache(options);
  report.text = "Cleared " + report.json["file"].get<std::string>() + "\n";
  return report;
}

Report export_and_report(const std::string& file, const DeviceOptions& options) {
  const Progress progress("Exporting");
  return report_bundle("Exported to", file, export_cache(file, options));
}

Report import_and_report(const std::string& file, const DeviceOptions& options) {
  const Progress progress("Importing");
  return report_bundle("Imported", file, import_cache(file, options));
}

}  // namespace cubist::command
