/* Each command takes its own name as argv[0], and returns the exit status. */
#ifndef MERCER_CLI_COMMANDS_H
#define MERCER_CLI_COMMANDS_H

int command_fit(int argc, const char **argv);
int command_predict(int argc, const char **argv);
int command_evaluate(int argc, const char **argv);
int command_explain(int argc, const char **argv);
int command_spectrum(int argc, const char **argv);
int command_inspect(int argc, const char **argv);
int command_gram(int argc, const char **argv);
int command_compare(int argc, const char **argv);
int command_risk(int argc, const char **argv);
int command_plot(int argc, const char **argv);
int command_make(int argc, const char **argv);
int command_export(int argc, const char **argv);
int command_convert(int argc, const char **argv);
int command_svm_train(int argc, const char **argv);
int command_svm_predict(int argc, const char **argv);
int command_svm_scale(int argc, const char **argv);

/* Runs the command that a program's arguments name, and returns its exit status. */
int run_command_line(int argc, char **argv);

#endif
