/**
 * What {@code weft profile} shows. A {@link dev.weft.profile.Report} of one run comes in, perhaps with an older one; a
 * table for the terminal or a self-contained page goes out. Names come from the model's file and are not trusted: they
 * stay text in both. A report may lack any metric, and a number that is missing is NaN here.
 */
@NullMarked
package dev.weft.cli.profile;

import org.jspecify.annotations.NullMarked;
